"""What every layer needs: errors, limits, atomic files and wording."""
