"""Exact sums of a person's money. A price or a rough size is none."""

import re

from pipeline.health.checks.labels import Line

_CURRENCY = (
    r"[$€£¥₺₽₹₩元円]|(?<![a-z])(?:usd|eur|euros?|gbp|chf|cad|aud|tl|try|lira|rmb|cny|jpy|inr|sek|nok|dkk|kr|pln|zł"
    r"|btc|eth|dollars|pounds|руб)(?![a-z])"
)
_AMOUNT = r"(?<![\d.,])(?:(?:\d{1,3}(?:[,.' \xa0]\d{2,3}){0,3}[,.' \xa0]\d{3}|\d{3,12})(?:[.,]\d\d)?|\d\d?[.,]\d{2,8})"
_EXACT = r"(?![.,]?\d| ?(?:[km%]|bn|million)(?![a-z]))"
_MONEY = re.compile(rf"(?i)(?:{_CURRENCY}) ?-?{_AMOUNT}{_EXACT}|{_AMOUNT} ?(?:{_CURRENCY})")
_NAMED_SUM = re.compile(
    r"(?i)(?:\b(?:balance|savings|salary|net worth|kontostand|gehalt|saldo|solde|bakiye\w*|maaş\w*)|余额|存款|残高)"
    rf"(?: is| was| of| now)*[\s:：=*|]{{0,6}}-?(?!(?:19|20)\d\d\b){_AMOUNT}{_EXACT}"
)
_THOUSANDS = re.compile(r"\d[,.' ]?\d{3}")
_THOUSANDS_TO_THE_CENT = re.compile(rf"{_THOUSANDS.pattern}[.,]\d\d(?!\d)")
_ACCOUNT_WORD = re.compile(
    r"(?i)\b(?:balances?|accounts?|savings?|saved|checking|brokerage|portfolio|invest\w+|funds?|cash|wallet|net worth"
    r"|salary|income|earns?|debts?|mortgage|loans?|overdraft|credit card|pension|retirement|401\(?k|ira|roth|isa|hsa"
    r"|bank|owe[sd]?|financ\w+|\w*konto\w*|gehalt|saldo|solde|compte|conto|cuenta|stipendio|bakiye\w*|hesa[pb]\w*"
    r"|maaş\w*|borc\w*)\b|余额|存款|工资|账户|残高|баланс|зарплат|сч[её]т"
)
_PRICE_WORD = re.compile(r"(?i)\b(?:costs?|priced?s?|fees?|invoice|quoted?|budget|plan|subscription)\b")
_HEDGE = re.compile(r"(?i)(?:[~≈<>约]|\b(?:about|around|roughly|approx\w*\.?|circa|ca\.|over|under|than|up to)) ?$")


def has_account_figure(line: Line) -> bool:
    clauses = re.finditer(r"(?:(?!; |[.!?] [A-Z]).)++", line.text)
    return bool(_NAMED_SUM.search(line.text)) or any(_tells_a_sum(line, *clause.span()) for clause in clauses)


def _tells_a_sum(line: Line, start: int, end: int) -> bool:
    named, is_price = (words.search(line.text, start, end) for words in (_ACCOUNT_WORD, _PRICE_WORD))
    for money in _MONEY.finditer(line.text, start, end):
        if _HEDGE.search(line.text[max(0, money.start() - 20) : money.start()]):
            continue
        # "The account costs $9.99" is a price, but "fees took the balance to $4,213" is not.
        if named and (not is_price or _THOUSANDS.search(money[0])):
            return True
        above = f"{line.column_heading(money.start())} {line.caption()}"
        if not is_price and (_THOUSANDS_TO_THE_CENT.search(money[0]) or _ACCOUNT_WORD.search(above)):
            return True
    return False
