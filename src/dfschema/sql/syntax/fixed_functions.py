"""The function names that mean the same in every session and in every dialect.

No other name joins them. So a program that registers its own `md5`, or that calls its dialect's
`format`, keeps its meaning when a function of that name is built in.
"""

FIXED_FUNCTIONS = frozenset(
    """abs acos acosh age any any_value arg_max arg_min argmax argmin ascii asin asinh atan atan2
    atanh avg bit_length bool_and bool_or case cast cbrt ceil ceiling century char_length
    character_length chr coalesce columns concat concat_ws contains corr cos cosh cot count count_if
    countif covar_pop covar_samp cume_dist current_date date_add date_diff date_part date_sub
    date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear decade
    degrees dense_rank ends_with epoch epoch_ms epoch_ns epoch_us era exists exp extract first_value
    floor get_current_timestamp greatest grouping grouping_id hour if ifnull ilike_escape instr
    is_distinct_from is_not_distinct_from is_not_null is_null isfinite isinf isnan isodow isoyear
    julian lag last_day last_value lcase lead least left len length like_escape ln log log10 log2
    lower lpad ltrim make_date make_time make_timestamp max max_by mean median microsecond
    millennium millisecond min min_by minute mod month monthname nanosecond negate not now nth_value
    ntile nullif ord overlay percent_rank pi position pow power prefix quantile quantile_cont
    quantile_disc quarter radians random rank regexp_extract regexp_full_match regexp_matches
    regexp_replace repeat replace reverse right round row_number rpad rtrim second sign sin sinh
    split_part sqrt starts_with stddev stddev_pop stddev_samp strftime strlen strpos strptime
    struct_extract substr substring suffix sum tan tanh timezone timezone_hour timezone_minute
    to_centuries to_days to_decades to_hours to_microseconds to_millennia to_milliseconds to_minutes
    to_months to_quarters to_seconds to_timestamp to_weeks to_years today transaction_timestamp trim
    trunc try_cast try_strptime typeof ucase unicode unpack upper var_pop var_samp variance week
    weekday weekofyear xor year yearweek""".split()  # noqa: SIM905
)
