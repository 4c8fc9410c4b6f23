"""`bucket-average`: a bucket's totals go through the secure sum, and each member leans towards them."""
