"""Prints NumPyro's effective draws a second for one model of sampling.R.

Usage: python3 sampling.py MODEL DATA
"""
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions, sample
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

numpyro.enable_x64()
name, data = sys.argv[1], np.loadtxt(sys.argv[2])
y = jnp.asarray(data[:, 0])


def standard_normals(label, count):
    return sample(label, distributions.Normal().expand([count]))


def logistic():
    b = standard_normals("b", data.shape[1] - 1)
    sample("y", distributions.Bernoulli(logits=jnp.asarray(data[:, 1:]) @ b), obs=y)


def hierarchical():
    group = data[:, 1].astype(int) - 1
    mu = sample("mu", distributions.Normal())
    tau = sample("tau", distributions.HalfNormal())
    sigma = sample("sigma", distributions.HalfNormal())
    z = standard_normals("z", int(group.max()) + 1)
    sample("y", distributions.Normal(mu + tau * z[group], sigma), obs=y)


def process():
    p = standard_normals("p", 3)
    x = jnp.asarray(data[:, 1])
    squares = (x[:, None] - x) ** 2
    covariance = jnp.exp(2 * p[0] - squares / (2 * jnp.exp(2 * p[1])))
    covariance += jnp.exp(2 * p[2]) * jnp.eye(len(x))
    sample("y", distributions.MultivariateNormal(jnp.zeros(len(x)), covariance), obs=y)


model, chains = {
    "logistic": (logistic, 256),
    "hierarchical": (hierarchical, 256),
    "process": (process, 4),
}[name]
mcmc = MCMC(NUTS(model), num_warmup=500, num_samples=200, num_chains=chains,
            chain_method="vectorized", progress_bar=False)
for seed in range(2):
    start = time.perf_counter()
    mcmc.run(jax.random.PRNGKey(seed))
    draws = jax.block_until_ready(mcmc.get_samples(group_by_chain=True))
    seconds = time.perf_counter() - start
print(min(np.min(effective_sample_size(np.asarray(each))) for each in draws.values()) / seconds)
