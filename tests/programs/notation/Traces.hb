-- `trace` prints each time that the source reaches it.

-- > whole([[1, 2.5], [3, inf]]) gives [[1, 2.5], [3, inf]]
-- > whole([[1, 2.5], [3, inf]]) prints "[[1, 2.5], [3, inf]] has 2 rows: [1, 0]\n"
fn whole(x: Tensor[N, M]) ↦ trace(x, "{} has {} rows: {}", x, N, x[0] < 2)

-- Even if nothing uses it, or it was printed before, or nothing about it changes.
-- > again(5) prints "5\n5\nunused\nsame\nsame\n"
def shown(x) ≔ trace(x, "{}", x)
fn again(x) ↦
  let y ≔ shown(x) + shown(x) in let _ ≔ trace(0, "unused") in loop y ≔ y for t < 2 do trace(y, "same")

-- > inLoop(5) prints "0: 1\nodd\n1: 2\n2: 4\nodd\n3: 8\n4: 16\n"
-- > inLoop(0) prints ""
-- > batch inLoop([0, 1]) prints "instance [1]: 0: 1\n"
fn inLoop(n) ↦
  loop y ≔ 1 for t < n do trace(2 · (if mod(t, 2) = 1 then trace(y, "odd") else y), "{}: {}", t, y)

-- > inTest(2) prints "0\n1\n2\n"
fn inTest(n) ↦ loop y ≔ 0 while shown(y) < n do y + 1

-- > inTailCalls(2) prints "2\n1\n0\nend\n"
fn inTailCalls(n) ↦ down(n)
def down(k) ≔ if shown(k) = 0 then trace(k, "end") else down(k − 1)

-- > forEach(3) prints "1 0\n2 0\n2 1\n"
fn forEach(n) ↦ sum(trace(j, "{} {}", i, j) for i < n, j < i)

-- > twoForEach(2) prints "a 0\nb 0\na 1\nb 1\n"
fn twoForEach(n) ↦ [trace(i, "a {}", i) + trace(i, "b {}", i) for i < n]

-- > unchanging(2, 1) prints "1\n1\n1\n1\n"
fn unchanging(n, x) ↦ sum(shown(x) for i < n) + sum(loop y ≔ 0 for t < 1 do shown(x) for i < n)

-- > loopForEach(2) prints "1 0\n2 0\n2 1\n"
fn loopForEach(n) ↦ [loop y ≔ 0 for t < i do trace(y + 1, "{} {}", i, t) for i < n + 1]

-- > instances(1) prints "1\n"
-- > batch instances([[1, -1, 2]]) prints "instance [0, 0]: 1\ninstance [0, 2]: 2\n"
-- > batch instances([]) prints ""
fn instances(x) ↦ if x > 0 then shown(x) else x

-- > shared(1, 2) prints "2\n"
-- > batch shared([1, 1], 2) prints "instance [0]: 2\ninstance [1]: 2\n"
fn shared(x, y) ↦ x + shown(y)

-- > batch alone([1, 2]) prints "instance [0]: [0]\ninstance [1]: [0, 1]\n"
fn alone(n) ↦ sum(shown(range(n)))
