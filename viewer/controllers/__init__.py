"""What happens after the user acts: each flow turns a request into jobs and state."""
