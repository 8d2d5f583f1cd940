fn f(x) ↦ x + * 2
--            ^ H105 expected an expression

fn f(x) ↦ x $ 2
--          ^ H102 `$`

fn f(x) ↦ (x + 2
--        ^ H104 never closed

fn f(x) ↦ [x + 2)
--              ^ H104 expected `]`

fn f(a, b) ↦ a--b
--            ^ H103 a - (-b)

fn f(a) ↦ (a)-- note
--           ^ H103

fn f(a, b, c) ↦ a < b < c
--                    ^ H109

fn f(x) ↦ 1 + if x then 1 else 2
--            ^ H105 parentheses

fn f(x) ↦ 2 · let y ≔ x in y
--            ^ H105 parentheses

fn f(x) ↦ if x then 1
-- ! H105 `else`

fn f(x) ↦
x + 1
-- ! H105 indented

fn f(x) ≔ x
--      ^ H109 `↦`

fn f(weight) ↦ 1
--   ^ H105 reserved

fn f(x: Matrix) ↦ x
--      ^ H107 unknown type

fn f(x) ↦ require(x, x, "open)
-- ! H102 never closed

law f(x) ≔ x
-- ! H106 `law`

process f(x) ≔ x
-- ! H106 `process`

fn f(x) ↦ match x with 1
--        ^ H106 `match`

fn f(x) ↦ x – the value
--          ^ H108 could be a comment or a minus sign
