fn f(x) ↦ x + y
--            ^ H202 unknown name `y`

fn f(x) ↦ cumulat(x)
--        ^ H202 cumulate

fn f(row, u) ↦ drawnFrom(row, u)
--             ^ H202 Prelude.Trajectories

fn f(x) ↦ let y ≔ y + 1 in y
--                ^ H202 `y`

def unused(x) ≔ missing
--              ^ H202 `missing`
fn f(x) ↦ x

open Prelude.Trajectory
-- ! H204 unknown module `Prelude.Trajectory`
fn f(x) ↦ x

open Prelude.Trajectories
fn f(u) ↦ _uniform(u)
--        ^ H202 `_uniform`

open Prelude.Trajectories
fn f(p, r, draws, tr) ↦ rollout(p, r, draws, tr)
--                      ^ H201 takes 5 arguments, but 4 were given

fn f(x) ↦ min(x)
--        ^ H201 takes 2

fn f(x) ↦ x(1)
--        ^ H203 not a function

fn f(x, x) ↦ x
--      ^ H206 `x`

def g(x) ≔ 1
def g(x) ≔ 2
--  ^ H206 defined twice
fn f(x) ↦ g(x)

fn f(x) ↦ einsum("ij", x)
--               ^ H209 `->`

fn f(x) ↦ einsum("i->j", x)
--               ^ H209 `j`

fn f(x) ↦ einsum("i,i->", x)
-- ! H209

fn f(x) ↦ require(x, x, "{} and {}", x)
--                      ^ H208

fn myValue(x) ↦ x
fn my_value(x) ↦ x
-- ^ H210 in Python

fn f(nextValue, next_value) ↦ nextValue
-- ! H210 in Python
