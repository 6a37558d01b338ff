"""The providers' formats, one module each."""
