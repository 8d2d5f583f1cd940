def even(n) ≔ if n = 0 then 1 else odd(n − 1)
def odd(n) ≔ if n = 0 then 0 else even(n − 1)
fn f(n) ↦ even(n)
-- ! H401 call each other

def factorial(0) ≔ 1
def factorial(n) ≔ n · factorial(n − 1)
fn f(n) ↦ factorial(n)
-- ! H402 acc + k

def forever(x) ≔ forever(x + 1)
fn f(x) ↦ forever(x)
-- ! H403 base case

def walked(0, x) ≔ x
def walked(k, x) ≔ walked(k − 1, x + 1)
fn f(k: Tensor[N], x) ↦ walked(k, x)
-- ! H301

def shrunk(v) ≔ if v < 1 then v else shrunk(v / 2)
fn f(v: Tensor[N]) ↦ shrunk(v)
-- ! H301
