"""What a call costs, by the list prices that ship with genai-prices."""

from bdog_graph.models.profiles import profile_of_spec


def price_of(
    spec: str, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """In US dollars. None for a model that is not listed."""
    import genai_prices

    (provider, _, name), profile = spec.partition(":"), profile_of_spec(spec)
    if profile.runs_here:
        return None
    tokens = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    try:
        price = genai_prices.calc_price(tokens, name, provider_id=profile.price_list or provider)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)
