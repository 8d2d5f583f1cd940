-- A rollout built from many one-line definitions, each of which recomputes what it needs.

def sample(w, z) ≔ min(einsum("k->", cumulate(w) ≤ z), rows(w) − 1)
def sampleHot(w, z) ≔ positions(w) = sample(w, z)
def down(m) ≔ positions(einsum("ij->i", m))
def across(m) ≔ positions(einsum("ij->j", m))
def peek(m, i, j) ≔ einsum("ij,i,j->", m, down(m) = i, across(m) = j)
def poke(m, i, j, x) ≔ m + x · einsum("i,j->ij", down(m) = i, across(m) = j)

def whereHot(pay, log, n) ≔ down(pay) = peek(log, n, 0)
def moveHot(pay, agent, noise, log, n) ≔
  sampleHot(einsum("sa,s->a", agent, whereHot(pay, log, n)), peek(noise, n, 0))
def move(pay, agent, noise, log, n) ≔
  einsum("a,a->", across(pay), moveHot(pay, agent, noise, log, n))
def gain(pay, agent, noise, log, n) ≔
  einsum("sa,s,a->", pay, whereHot(pay, log, n), moveHot(pay, agent, noise, log, n))
def arrival(dyn, pay, agent, noise, log, n) ≔
  sample(einsum("saz,s,a->z", dyn, whereHot(pay, log, n), moveHot(pay, agent, noise, log, n)),
         peek(noise, n, 1))

def stepped(dyn, pay, agent, noise, log, n) ≔
  poke(poke(poke(poke(log, n, 1, move(pay, agent, noise, log, n)),
                 n, 2, gain(pay, agent, noise, log, n)),
            n, 3, arrival(dyn, pay, agent, noise, log, n)),
       n + 1, 0, arrival(dyn, pay, agent, noise, log, n))

def played(0, dyn, pay, agent, noise, log) ≔ log
def played(left, dyn, pay, agent, noise, log) ≔
  played(left − 1, dyn, pay, agent, noise,
         stepped(dyn, pay, agent, noise, log, rows(log) − 1 − left))

fn simulate(dyn, pay, agent, noise, log) ↦ played(rows(log) − 1, dyn, pay, agent, noise, log)
