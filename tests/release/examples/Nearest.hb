-- Classification by a vote among the k nearest examples.

open Prelude.Neighbours
open Prelude.Statistics

-- The label that each query is given. `classes` lists the labels; the first wins a tied vote.
fn predicted(z, x, labels, classes, k) ↦
  einsum("mk,k->m", knnClassify(z, x, marked(classes, labels), k), classes)

-- The share of queries that are given their true label. Pass a vector of k to compare several.
fn accuracy(z, truth: Tensor[M], x, labels, classes, k) ↦
  mean(predicted(z, x, labels, classes, k) = truth)
