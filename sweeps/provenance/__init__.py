"""What a store keeps of how a sweep was run, and what can be made of that: its methods, and its spec."""
