"""Models behind an HTTP server.

From the user to the wire:

- `endpoint`: the address and the settings. `adapt` chooses the model for its route.
- `predict`, `classifier`, `generator`: the three kinds of model, on the base class in `base`.
- `openai`: the requests of a language model. `completion` parses their replies, `truncation` tests
  that the whole prompt was read, and `label_probabilities` turns listed tokens into scores.
- `client`: one run's requests, sent concurrently and through the `cache`.
- `transport`: one request, with its retries.
"""
