"""A dense layer by MXNet's own operator, for working out the expected values of networks."""

from mxnet import nd


def dense(X: nd.NDArray, W: nd.NDArray, b: nd.NDArray) -> nd.NDArray:
    """Apply a layer to X. As in the lessons, W has shape (inputs, outputs)."""
    return nd.FullyConnected(X, W.T, b, num_hidden=b.size)
