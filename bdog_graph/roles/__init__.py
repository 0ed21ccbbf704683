"""The paper's roles: who draws the blueprint, the debaters and the moderator."""
