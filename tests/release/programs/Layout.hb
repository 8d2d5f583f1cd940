-- Where a declaration ends.

-- > continued(3) gives 8
fn continued(x) ↦
  x
    + 2 -- a comment after code

-- a comment at the margin, after a blank line
  + 3

-- > bracketed(1, 2) gives ([1, 2], 3)
fn bracketed(a,
b) ↦ ([a,
b], a
+ b)

-- > tabbed(1) gives 2
fn tabbed(x) ↦
	x + 1

-- > beforeItsHelper(2) gives 1.8
fn beforeItsHelper(x) ↦ scaled(x)
def scaled(x) ≔ gamma · x
def gamma ≔ 0.9

-- > callsADoorway(1) gives 7
fn callsADoorway(x) ↦ continued(tabbed(x))

-- > commentNotMinus(5) gives 5
fn commentNotMinus(x) ↦ x --1
