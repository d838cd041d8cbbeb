"""Which model do the infants support, and what does it predict?"""
