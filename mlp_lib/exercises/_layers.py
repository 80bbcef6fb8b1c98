"""A layer by MXNet's own operator, for the oracles of any exercise about networks."""

from mxnet import nd


def dense(X: nd.NDArray, W: nd.NDArray, b: nd.NDArray) -> nd.NDArray:
    return nd.FullyConnected(X, W.T, b, num_hidden=b.size)
