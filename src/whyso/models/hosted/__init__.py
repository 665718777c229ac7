"""Models behind an HTTP server.

From the user to the wire:

- `endpoint`: the address and the settings. `adapt` chooses the model for its route.
- `predict`, `classifier`: the two kinds of classifier. `label_probabilities` serves the second.
- `openai`: the requests of a language model, and its generator. `completion` parses the replies.
- `client`: one run's requests, sent concurrently and through the cache.
- `transport`: one request, with its retries.
"""
