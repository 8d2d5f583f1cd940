-- No word is reserved by the notation, and a program's own names hide the newer builtins.

-- > keywords(1, 2, 3, 4, 5) gives (15, 1, [2, 2, 2], 13)
fn keywords(loop, scan, for, while, do) ↦
  (loop + scan + for + while + do, let scan ≔ loop in scan, [scan for do < for],
   loop loop ≔ loop for for < for while while do loop + while)

def for(while) ≔ while + 1
def do ≔ 10
def sum(a, b) ≔ a + b
def uniform(n) ≔ 1 / n
def trace(m) ≔ einsum("ii->", m)

-- > own(4) gives (15, 0.25, 5, 8)
fn own(round) ↦
  (sum(for(round), do), uniform(round), trace([[1, 2], [3, round]]), let sign ≔ 2 in sign · round)
