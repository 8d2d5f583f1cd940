-- Gibbs samplers: spins on a torus, and the topics of words with the mixtures integrated out.
open Prelude.Trajectories

fn ising(n, sweeps, seed, β ≔ 0.4) ↦
  loop s ≔ [1 for i < n, j < n] for t < sweeps do
    loop s ≔ s for i < n do
      loop s ≔ s for j < n do
        let field ≔ s[mod(i − 1, n), j] + s[mod(i + 1, n), j] + s[i, mod(j − 1, n)] + s[i, mod(j + 1, n)] in
        let s[i, j] ≔ if uniform(seed, t, i, j) < 1 / (1 + exp(−2 · β · field)) then 1 else −1 in
        s

def tallied(counts, document, word, topic, by) ≔
  let counts.inDocument[document, topic] += by in
  let counts.ofWord[word, topic] += by in
  let counts.all[topic] += by in
  counts

fn topics(document: Index[N], word: Index[N], documents, words, kinds, sweeps, seed: Scalar,
          α ≔ 0.1, η ≔ 0.01) ↦
  let first ≔ mod(range(N), kinds) in
  let none ≔ {inDocument ≔ [0 for d < documents, k < kinds], ofWord ≔ [0 for w < words, k < kinds],
              all ≔ [0 for k < kinds]} in
  let (topic, counts) ≔
    loop topic ≔ first, counts ≔ tallied(none, document, word, first, 1) for t < sweeps do
      loop topic ≔ topic, counts ≔ counts for n < N do
        let (d, w) ≔ (document[n], word[n]) in
        let counts ≔ tallied(counts, d, w, topic[n], −1) in
        let odds ≔ (counts.inDocument[d] + α) · (counts.ofWord[w] + η) / (counts.all + words · η) in
        let topic[n] ≔ sampledFrom(odds / sum(odds), uniform(seed, t, n)) in
        (topic, tallied(counts, d, w, topic[n], 1))
  in topic
