"""What the model sees: input settings, messages and providers' request formats."""
