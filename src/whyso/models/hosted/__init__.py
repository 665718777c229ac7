"""Models behind an HTTP server.

From the user to the wire:

- `endpoint`: the address and the settings. `adapt` chooses the model for its route.
- `scoring`: what the routes that return scores share. They are in `predict`, `classify`, `pairs`
  and `hf_inference`.
- `classifier`, `generator`: the two uses of a `language` model. `label_probabilities` serves the
  first, and `truncation` both.
- `dialects`: the requests that a language model's server takes. `completion` parses its replies.
- `client`: one run's requests, sent concurrently and through the `cache`.
- `transport`: one request, with its retries. `credentials` adds the key, and keeps it secret.
"""
