"""Turns a question into an answer: picks a source, scrubs its replies and follows aliases."""
