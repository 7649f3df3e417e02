"""What runs a network. A runtime takes arrays and gives arrays."""
