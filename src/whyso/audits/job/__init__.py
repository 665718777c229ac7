"""The work that asks the model: kept in a store, resumed, and spread over workers."""
