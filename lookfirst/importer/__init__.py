"""Turns the settings of Pi-hole and AdGuard Home into ours."""
