-- Monte Carlo tree search (UCT) from the empty board of noughts and crosses.
-- Each doorway gives the visits to each first move.
def lines ≔ [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]]
def opening ≔ {board ≔ [0 for c < 9], player ≔ 1, winner ≔ 0, left ≔ 9}
def isOver(game) ≔ game.winner ≠ 0 ∨ game.left = 0

def moved({board, player, left}, cell) ≔
  let board[cell] ≔ player in
  let won ≔ most(sum(board[line]) = 3 · player for line in lines) in
  {board, player ≔ −player, winner ≔ won · player, left ≔ left − 1}

def playedOut(game, seed, n) ≔
  (loop game ≔ game while ¬isOver(game) do
     let k ≔ floor(game.left · uniform(seed, n, game.left)) in
     moved(game, sum(cumulate(game.board = 0) ≤ k))).winner

-- The tree is a record of nodes, and results go back up by each node's parent.
fn byNodes(simulations, seed, c ≔ 1.4) ↦
  let blank ≔ [{child ≔ [0 for a < 9], parent ≔ −1, mover ≔ 0, visits ≔ 0, wins ≔ 0}
               for i < simulations + 1] in
  let (tree, size) ≔ loop tree ≔ blank, size ≔ 1 for n < simulations do
    let score(node, a) ≔
      let k ≔ tree.child[node, a] in
      if k = 0 then inf
      else tree.wins[k] / tree.visits[k] + c · sqrt(ln(tree.visits[node]) / tree.visits[k]) in
    let (node, cell, game, isNew) ≔
      loop node ≔ 0, cell ≔ 0, game ≔ opening, isNew ≔ 0 while ¬isNew ∧ ¬isOver(game) do
        let cell ≔ argmax(score(node, a) for a < 9 if game.board[a] = 0) in
        let next ≔ tree.child[node, cell] in
        (if next = 0 then node else next, cell, moved(game, cell), next = 0) in
    let (tree, size, leaf) ≔
      if isNew then
        let tree.child[node, cell] ≔ size in
        let tree.parent[size] ≔ node in
        let tree.mover[size] ≔ −game.player in
        (tree, size + 1, size)
      else (tree, size, node) in
    let winner ≔ playedOut(game, seed, n) in
    let (tree, top) ≔ loop tree ≔ tree, at ≔ leaf while at ≥ 0 do
      let tree.visits[at] += 1 in
      let tree.wins[at] += winner · tree.mover[at] in
      (tree, tree.parent[at])
    in (tree, size)
  in [if k > 0 then tree.visits[k] else 0 for k in tree.child[0]]

-- The tree is tables of edges, scored a row at a time, and results go back along the path.
fn byEdges(simulations, seed, c ≔ 1.4) ↦
  let blank ≔ [0 for i < simulations + 1, a < 9] in
  let (child, counts, wins, visits, size) ≔
    loop child ≔ blank, counts ≔ blank, wins ≔ blank, visits ≔ [0 for i < simulations + 1], size ≔ 1
    for n < simulations do
      let (node, depth, game, nodes, cells) ≔
        loop node ≔ 0, depth ≔ 0, game ≔ opening, nodes ≔ [0 for d < 9], cells ≔ [0 for d < 9]
        while (depth = 0 ∨ node > 0) ∧ ¬isOver(game) do
          let bound ≔ wins[node] / counts[node] + c · sqrt(ln(visits[node]) / counts[node]) in
          let cell ≔ argmax(if game.board ≠ 0 then −inf else if counts[node] = 0 then inf else bound) in
          let nodes[depth] ≔ node in
          let cells[depth] ≔ cell in
          (child[node, cell], depth + 1, moved(game, cell), nodes, cells) in
      let leaf ≔ if node = 0 then size else node in
      let child[nodes[depth − 1], cells[depth − 1]] ≔ leaf in
      let visits[leaf] += 1 in
      let winner ≔ playedOut(game, seed, n) in
      let (counts, wins, visits) ≔ loop counts ≔ counts, wins ≔ wins, visits ≔ visits for d < depth do
        let counts[nodes[d], cells[d]] += 1 in
        let wins[nodes[d], cells[d]] += winner · (1 − 2 · mod(d, 2)) in
        let visits[nodes[d]] += 1 in
        (counts, wins, visits)
      in (child, counts, wins, visits, size + (node = 0))
  in counts[0]
