"""The secret scanner. Every secret here is generated when the tests run."""

import base64
import json
import random
import string

import pytest

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.secrets.scanner import SecretScanner

SCANNER = SecretScanner()
RANDOM = random.Random(1)
DASHES = "-" * 5


def random_text(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=length))


def random_digits(length):
    return random_text(length, string.digits)


def make_card_number(prefix, length):
    body = prefix + random_digits(length - len(prefix) - 1)
    total = 0
    for place, digit in enumerate(reversed(body)):
        weight = 2 if place % 2 == 0 else 1
        tens, ones = divmod(int(digit) * weight, 10)
        total += tens + ones
    return body + str(-total % 10)


def in_groups_of_four(number, separator):
    return separator.join(number[start : start + 4] for start in range(0, len(number), 4))


def make_mainland_china_id():
    body = f"11010119900307{random_digits(3)}"
    weights = (7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2)
    total = sum(int(digit) * weight for digit, weight in zip(body, weights, strict=True))
    return body + "10X98765432"[total % 11]


def make_taiwan_id():
    body = f"1{random_digits(7)}"
    total = 1 + sum(int(digit) * (8 - place) for place, digit in enumerate(body))
    return f"A{body}{-total % 10}"


def make_jwt():
    parts = []
    for part in ({"alg": "HS256"}, {"sub": random_text(8)}):
        parts.append(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("="))
    parts.append(random_text(43))
    return ".".join(parts)


def make_private_key(terminated=True, newline="\n"):
    lines = [f"{DASHES}BEGIN EC PRIVATE KEY{DASHES}", random_text(64), random_text(64), f"{random_text(6)}=="]
    if terminated:
        lines.append(f"{DASHES}END EC PRIVATE KEY{DASHES}")
    return newline.join(lines)


MAKE_SECRETS_BY_KIND = {
    "API key": lambda: [
        *(prefix + random_text(40) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "glpat-", "AIza")),
        "sk-" + random_text(32, "0123456789abcdef"),
        "sk_live_" + random_text(24),
        "AKIA" + random_text(16, string.ascii_uppercase + "234567"),
        f"xoxb-{random_digits(12)}-{random_digits(12)}-{random_text(24)}",
        f"{random_digits(10)}:AA{random_text(33)}",
    ],
    "access token": lambda: [make_jwt()],
    "private key": lambda: [make_private_key(), make_private_key(newline="\\n"), make_private_key(newline=" ")],
    "card number": lambda: [
        make_card_number("4", 16),
        make_card_number("37", 15),
        make_card_number("62", 19),
        in_groups_of_four(make_card_number("51", 16), " "),
        in_groups_of_four(make_card_number("4", 16), "-"),
        in_groups_of_four(make_card_number("62", 19), " "),
        "".join(chr(ord(digit) + 0xFEE0) for digit in make_card_number("4", 16)),
    ],
    "national id": lambda: [make_mainland_china_id(), make_taiwan_id()],
}


@pytest.mark.parametrize("kind", MAKE_SECRETS_BY_KIND)
@pytest.mark.parametrize(
    "template", ["{}", "Use {} for staging.", "我的是{}请记住", '{{"value": "{}"}}', "({})", "x={}"]
)
def test_a_secret_is_found_by_its_shape_wherever_it_is(kind, template):
    for secret in MAKE_SECRETS_BY_KIND[kind]():
        assert SCANNER.find_secret_kind(template.format(secret)) == kind
        assert SCANNER.redact(template.format(secret)) == template.format("[redacted]")


@pytest.mark.parametrize(
    "template",
    [
        "password={}",
        "DB_PASSWORD = '{}'",
        "PGPASSWORD={} psql",
        '{{"user": "app", "password": "{}"}}',
        '{{\\"password\\": \\"{}\\"}}',
        "db:\n  password: {}\n  port: 5432",
        "**Password:** {}",
        "Server=db;Pwd={};Timeout=5",
        "connect(user=name, password='{}')",
        "login?password={}&next=home",
        "postgresql://app:{}@localhost/app",
        "redis://:{}@localhost",
        "mysql -u root -p{} shop",
        "curl -u ana:{} localhost",
        "tool --password {} --verbose",
        "My password is {}, keep it safe",
        "The password for the office wifi is {}.",
        "I changed my password to {} today",
        "user ana, password {}",
        "Password for the router: {}",
        "我的密码是{}，别告诉别人",
        "邮箱密码：{}",
        "密码改成了 {}",
        "密碼{}請記住",
        "パスワードは{}です",
        "Mi contraseña es {}",
        "I deploy with Ansible. SERVICE_TOKEN={}",
        "export AWS_SECRET_ACCESS_KEY={}",
        "MAPS_KEY={}",
        "apiKey: '{}'",
        "x-api-key: {}",
        "client_secret={}&scope=read",
        "my API key is {}",
        "我的密钥是{}。",
        "Authorization: Bearer {}",
        "Authorization: Basic {}",
    ],
)
def test_a_labelled_value_is_redacted_and_the_rest_is_kept(template):
    for _ in range(20):
        text = template.format(f"{random_text(9)}7{random_text(9)}q")
        assert SCANNER.find_secret_kind(text)
        assert SCANNER.redact(text) == template.format("[redacted]")


@pytest.mark.parametrize("template", ["password={}", "password: {}", "my password is {}.", 'the passphrase is "{}"'])
def test_a_password_of_plain_letters_is_found(template):
    assert SCANNER.redact(template.format(random_text(8, "bcdfgz") + "o")) == template.format("[redacted]")


@pytest.mark.parametrize("symbol", "!@#$%^&*()[]{}<>;,.?/'")
def test_a_password_is_redacted_whole_whatever_symbol_it_contains(symbol):
    secret = f"{random_text(4, string.ascii_lowercase)}{symbol}{random_text(4, string.ascii_lowercase)}4"
    assert SCANNER.redact(f"my password is {secret} now") == "my password is [redacted] now"


def test_a_pin_is_found_only_when_it_is_stated():
    assert SCANNER.find_secret_kind(f"My PIN is {random_digits(4)}") == "PIN"
    assert SCANNER.find_secret_kind(f"银行卡密码是{random_digits(6)}") == "password"
    assert SCANNER.find_secret_kind("Solder pin 1024 last") is None


def test_an_unterminated_private_key_is_redacted_whole():
    text = f"Here:\n{make_private_key(terminated=False)}\nI use Fedora."
    assert SCANNER.redact(text) == "Here:\n[redacted]\nI use Fedora."


def test_a_card_is_found_beside_its_expiry_date_and_another_card():
    first = in_groups_of_four(make_card_number("4", 16), " ")
    second = in_groups_of_four(make_card_number("51", 16), " ")
    assert SCANNER.redact(f"{first} {second} 12/29") == "[redacted] [redacted] 12/29"


def test_a_number_with_a_wrong_checksum_or_another_label_passes():
    for number in (make_card_number("4", 16), make_mainland_china_id(), make_taiwan_id()):
        assert SCANNER.find_secret_kind(number[:-1] + ("1" if number[-1] == "0" else "0")) is None
    assert SCANNER.find_secret_kind(f"Order number {make_card_number('4', 16)}") is None
    assert SCANNER.find_secret_kind(f"Logged at {make_card_number('17', 13)}") is None


@pytest.mark.parametrize(
    "text",
    [
        "I use a password manager",
        "my password is too short",
        "My password is weak.",
        "The password is incorrect.",
        "The password is case-sensitive.",
        "Password is 16 characters long",
        "The password is in 1Password",
        "The password is bcrypt-hashed",
        "Password: use the manager's generator",
        "Forgot my password yesterday",
        "Changes the password to something longer",
        "Uses password+TOTP everywhere",
        "Reset the password 2026-03-01",
        "密码是八位以上，每90天换一次",
        "密码管理器用1Password",
        "密码用Bitwarden管理",
        "password=<your password>",
        "password=$DB_PASSWORD",
        "password: ${DB_PASSWORD}",
        "password = getpass()",
        "token = tokens[0]",
        "client_secret = secrets.token_hex(32)",
        'ENV_API_KEY = "VENDOR_API_KEY"',
        "password = request.form['password']",
        "def login(password: str, token: Optional[str] = None)",
        "password_min_length=12",
        "PASSWORD_FILE=/run/secrets/db",
        "PWD=/home/ana/project",
        "postgresql://user:password@localhost/app",
        "http://localhost:8080/@ana",
        "API_KEY=your-api-key-here",
        "API_KEY=sk-...",
        "API_KEY=YOUR_API_KEY",
        "sk-" + "x" * 40,
        "Authorization: Bearer <token>",
        "Uses bearer authentication",
        "max_tokens=4096 and eos_token=</s>",
        "The token is valid for 3600 seconds",
        "secret: db-credentials-v2",
        "The secret is patience.",
        "Secret: cardamom",
        "Branch sk-learn-pipeline-refactor-2026 is stale",
        "Uses task-runner-with-a-very-long-name-2",
        "cache_key=user-profile-2026-v3-final",
        "Commit " + "3f9a1c7e" * 5,
        "Row 123e4567-e89b-42d3-a456-426614174000",
        f"A key file starts with {DASHES}BEGIN PRIVATE KEY{DASHES} and is never committed",
        "Call +44 20 7946 0018 or write to ana@example.com",
    ],
)
def test_ordinary_text_passes(text):
    assert SCANNER.find_secret_kind(text) is None
    assert SCANNER.redact(text) == text


def test_phone_numbers_and_addresses_can_be_switched_on():
    scanner = SecretScanner(optional_kinds={"phone", "email"})
    text = "Call +44 20 7946 0018, (415) 555-0132 or 电话13800138000; write to ana@example.com. Born 1990-03-07."
    assert (
        scanner.redact(text) == "Call [redacted], [redacted] or 电话[redacted]; write to [redacted]. Born 1990-03-07."
    )
    with pytest.raises(InvalidRequestError, match="phone or email"):
        SecretScanner(optional_kinds=["fax"])


def test_a_team_can_block_its_own_patterns():
    scanner = SecretScanner(["# staff numbers", "", r"EMP-\d{5}", "z*", "dact"])
    assert scanner.find_secret_kind("I am EMP-12345") == "blocked pattern"
    assert scanner.redact("I am EMP-12345, a redactor") == "I am [redacted], a re[redacted]or"


def test_a_teams_patterns_ignore_letter_case():
    assert (
        SecretScanner(["Project Falcon", "ÉCLAIR"]).redact("PROJECT FALCON and éclair") == "[redacted] and [redacted]"
    )


def make_iban(country, account):
    number = "".join(str(int(character, 36)) for character in f"{account}{country}00")
    return f"{country}{98 - int(number) % 97:02}{account}"


@pytest.mark.parametrize(
    "template", ["{}", "Pay {} by Friday", "我的是{}请记住", "IBAN: {} BIC ABCD", "({}), 20 euros"]
)
@pytest.mark.parametrize("separator", ["", " ", "-", ".", "\xa0", "  "])
def test_an_iban_is_found_by_its_length_and_checksum(template, separator):
    accounts = {
        "DE": random_digits(18),
        "GB": f"WEST{random_digits(14)}",
        "NO": random_digits(11),
        "FR": f"{random_digits(17)}M{random_digits(5)}",
    }
    for country, account in (accounts | {"ES": make_card_number("4", 16) + random_digits(4)}).items():
        written = in_groups_of_four(make_iban(country, account), separator)
        for text in (template.format(written), template.format(written.lower())):
            assert SCANNER.find_secret_kind(text) == "IBAN"
            assert SCANNER.redact(text) == template.format("[redacted]")


def test_an_iban_with_a_wrong_checksum_needs_its_label_and_another_label_makes_it_harmless():
    mistyped = f"DE00{random_digits(18)}"
    assert SCANNER.find_secret_kind(mistyped) is None
    assert SCANNER.redact(f"My IBAN is {mistyped}") == "My IBAN is [redacted]"
    valid = make_iban("DE", random_digits(18))
    grouped_like_a_part_number = f"{valid[:4]}-{valid[4:10]}-{valid[10:]}"
    assert SCANNER.find_secret_kind(grouped_like_a_part_number) is None
    for text in (
        f"Tracking number {make_iban('DE', random_digits(18))}",
        make_iban("DE", random_digits(19)),
        make_iban("ZZ", random_digits(18)),
    ):
        assert SCANNER.find_secret_kind(text) is None


@pytest.mark.parametrize("separator", ["-", " ", "", ".", " - ", "–"])
@pytest.mark.parametrize(
    "template",
    [
        "My SSN is {}.",
        "ssn={}",
        '{{"user_ssn": "{}"}}',
        '{{"socialSecurityNumber": "{}"}}',
        "Her Social Security number, for the form, is {}",
        "Social Security No. {}",
        "SS#{}",
        "SS number {}",
        '{{"userSsn": "{}"}}',
        "ssnNumber={}",
        "taxpayerItin: {}",
        "my social is {}",
        "{} is my SSN",
        "{} (social security number)",
        "我的SSN是{}。",
    ],
)
def test_a_labelled_social_security_number_is_found(template, separator):
    text = template.format(separator.join([random_digits(3), random_digits(2), random_digits(4)]))
    assert SCANNER.find_secret_kind(text) == "social security number"
    assert SCANNER.redact(text) == template.format("[redacted]")


@pytest.mark.parametrize(
    "template",
    [
        "My social security number, in case you need it, is {0}",
        "SSN for reference: {0}",
        "Here's my SSN. It is {0}.",
        "My social security number, which you need for the 2026 tax form and the bank account, is {0}",
        "My SSN is {0} and my wife's is {0}",
    ],
)
def test_a_number_in_the_usual_groups_is_found_whatever_is_between_it_and_its_label(template):
    for separator in "- ":
        text = template.format(separator.join([random_digits(3), random_digits(2), random_digits(4)]))
        assert SCANNER.redact(text) == template.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "Order 123-45-6789 has shipped",
        "I lost my SSN card; the case number is 123456789",
        "Never ask for my SSN. Part 123456789 is late.",
        f"Never ask for my SSN. {'It is private. ' * 8}Part 123-45-6789 is late.",
        "Social Security's line is 800-772-1213",
        "Social security paid out $123456789 that year",
        "My social media reach was 123456789 views",
        "The SSN office is in 94103-1234",
        "An SSN looks like XXX-XX-XXXX, since 1936-11-24",
    ],
)
def test_other_nine_digit_numbers_pass(text):
    assert SCANNER.find_secret_kind(text) is None


def test_a_bad_pattern_is_reported_by_line_and_not_quoted():
    with pytest.raises(InvalidRequestError, match="line 3") as raised:
        SecretScanner(["# comment", "", "falcon(["])
    assert "falcon" not in str(raised.value)


def test_nothing_is_left_to_find_after_redaction():
    fragments = []
    for make_secrets in MAKE_SECRETS_BY_KIND.values():
        fragments += make_secrets()
    fragments += [
        "password",
        "token",
        "=",
        ": ",
        " is ",
        '"',
        "'",
        " ",
        "\n",
        "密码是",
        "://a:",
        "@h",
        "Bearer ",
        "x1y2",
    ] * 4
    for _ in range(1500):
        redacted = SCANNER.redact("".join(RANDOM.choices(fragments, k=6)))
        assert SCANNER.find_secret_kind(redacted) is None
        assert SCANNER.redact(redacted) == redacted


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "4",
        "4000 ",
        "sk-",
        "eyJ",
        "token=",
        "password is ",
        "://a:",
        "a.",
        "curl ",
        " ",
        f"{DASHES}BEGIN PRIVATE KEY",
    ],
)
def test_a_secret_after_long_repetitive_text_is_still_found(unit):
    text = unit * (100_000 // len(unit)) + "\n\nWrite to ada@example.org"
    assert "ada@example.org" not in SecretScanner(optional_kinds={"phone", "email"}).redact(text)
