"""Static checks of agent skills. Nothing in a skill is ever run."""
