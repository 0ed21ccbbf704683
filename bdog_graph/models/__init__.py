"""The one way to a model. Nothing outside this package knows a provider."""
