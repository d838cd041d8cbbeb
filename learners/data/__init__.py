"""What learners take. There is no compiled code here."""
