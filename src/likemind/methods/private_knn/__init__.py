"""`private-knn`: bucket mates learn how alike they are under encryption, then ask each other for ratings."""
