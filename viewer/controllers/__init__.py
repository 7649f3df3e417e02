"""What happens after the user acts: each controller turns a request into jobs and state."""
