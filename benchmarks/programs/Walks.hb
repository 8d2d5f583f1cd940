-- The whole rollout as a user might write it: nothing opened, no annotation, one-hots throughout.

def chosen(w, x) ≔ min(einsum("k->", cumulate(w) ≤ x), rows(w) − 1)
def chosenHot(w, x) ≔ positions(w) = chosen(w, x)

def down(m) ≔ positions(einsum("ij->i", ones(m)))
def across(m) ≔ positions(einsum("ij->j", ones(m)))
def entry(m, i, j) ≔ einsum("ij,i,j->", m, down(m) = i, across(m) = j)
def bumped(m, i, j, by) ≔ m + by · einsum("i,j->ij", down(m) = i, across(m) = j)

def place(pay, log, n) ≔ down(pay) = entry(log, n, 0)
def move(pay, habit, dice, log, n) ≔
  chosenHot(einsum("xy,x->y", habit, place(pay, log, n)), entry(dice, n, 0))
def moveNumber(pay, habit, dice, log, n) ≔
  einsum("y,y->", across(pay), move(pay, habit, dice, log, n))
def earned(pay, habit, dice, log, n) ≔
  einsum("xy,x,y->", pay, place(pay, log, n), move(pay, habit, dice, log, n))
def arrival(odds, pay, habit, dice, log, n) ≔
  chosen(einsum("xyz,x,y->z", odds, place(pay, log, n), move(pay, habit, dice, log, n)),
         entry(dice, n, 1))

def stepped(odds, pay, habit, dice, log, n) ≔
  bumped(bumped(bumped(bumped(log, n, 1, moveNumber(pay, habit, dice, log, n)),
                       n, 2, earned(pay, habit, dice, log, n)),
                n, 3, arrival(odds, pay, habit, dice, log, n)),
         n + 1, 0, arrival(odds, pay, habit, dice, log, n))

def walked(0, odds, pay, habit, dice, log) ≔ log
def walked(left, odds, pay, habit, dice, log) ≔
  walked(left − 1, odds, pay, habit, dice, stepped(odds, pay, habit, dice, log, rows(log) − 1 − left))

fn walk(odds, pay, habit, dice, log) ↦ walked(rows(log) − 1, odds, pay, habit, dice, log)
