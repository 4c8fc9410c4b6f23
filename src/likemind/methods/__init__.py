"""The ways of recommending. Each says what it shares and how it scores."""
