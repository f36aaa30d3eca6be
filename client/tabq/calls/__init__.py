"""The methods of `Client`, grouped by what they are about."""
