"""Resolution from the root servers down. Imported only in recursive mode."""
