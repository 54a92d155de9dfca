"""The tour, the search box, the manual, the keys and the glossary."""
