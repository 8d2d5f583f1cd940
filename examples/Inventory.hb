-- An (s, S) inventory policy: each morning, if stock is below `low`, order up to `high`.
-- Orders arrive at once, and demand that finds the shelf empty is lost.

-- The mean cost and the mean lost demand of a day, starting from a full shelf.
fn simulated(demand: Tensor[T], low: Scalar, high: Scalar,
             costs ≔ {order ≔ 32, unit ≔ 3, holding ≔ 1, shortage ≔ 8}) ↦
  let (stock, cost, lost) ≔
    loop stock ≔ high, cost ≔ 0, lost ≔ 0 for wanted in demand do
      let shelf ≔ if stock < low then high else stock in
      let ordering ≔ if stock < low then costs.order + costs.unit · (high − stock) else 0 in
      let sold ≔ min(shelf, wanted) in
      let today ≔ ordering + costs.holding · (shelf − sold) + costs.shortage · (wanted − sold) in
      (shelf − sold, cost + today, lost + (wanted − sold))
  in (cost / T, lost / T)
