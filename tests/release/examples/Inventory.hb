-- An (s, S) inventory policy: each morning, if stock is below `low`, order up to `high`.
-- Orders arrive at once, and demand that finds the shelf empty is lost.

def orderCost ≔ 32
def unitCost ≔ 3
def holdingCost ≔ 1
def shortageCost ≔ 8

-- The total cost and the units of lost demand after k more days.
def traded(0, demand, low, high, stock, cost, lost) ≔ (cost, lost)
def traded(k, demand, low, high, stock, cost, lost) ≔
  let wanted ≔ demand[rows(demand) − k] in
  let shelf ≔ if stock < low then high else stock in
  let ordering ≔ if stock < low then orderCost + unitCost · (high − stock) else 0 in
  let sold ≔ min(shelf, wanted) in
  let today ≔ ordering + holdingCost · (shelf − sold) + shortageCost · (wanted − sold) in
  traded(k − 1, demand, low, high, shelf − sold, cost + today, lost + (wanted − sold))

-- The mean cost and the mean lost demand of a day, starting from a full shelf.
fn simulated(demand: Tensor[T], low: Scalar, high: Scalar) ↦
  let (cost, lost) ≔ traded(rows(demand), demand, low, high, high, 0, 0) in
  (cost / rows(demand), lost / rows(demand))
