import pytest

from riskwarden.config import load_config
from riskwarden.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "riskwarden.yaml").write_text(text)
        return load_config(tmp_path / "riskwarden.yaml")

    return load


def test_secrets_come_from_the_environment_and_from_files_as_text(load, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "a: [b, #c")
    (tmp_path / "topic").write_text("events\n")
    config = load(f"http:\n  token: ${{TOKEN}}\nkafka:\n  topic: ${{file:{tmp_path / 'topic'}}}")
    assert (config.http.token, config.kafka.topic) == ("a: [b, #c", "events")


def test_an_escaped_emoji_is_one_character(load):
    assert load(r'projects: {web: {labels: {team: "\ud83d\ude80"}}}').projects["web"].labels == {
        "team": "\N{ROCKET}"
    }


def test_the_models_folder_is_relative_to_the_file(load, tmp_path):
    assert load("models: own").models == str(tmp_path / "own")


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("calender: {}", "calender"),
        ("calendar: {weekends: [caturday]}", r"calendar\.weekends"),
        ("http:\n  token: ${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("plans: []\nhttp: {}\nplans: []", "line 3: the key `plans` is given twice"),
        ("a: " + "[" * 5000, "nested"),
        (ALIAS_BOMB, "more than"),
        (" \n", "empty"),
        ("http:\n\ttoken: a", r"line 2: found character '\\t'"),
    ],
    ids=range(8),
)
def test_a_bad_file_names_its_cause(load, text, cause):
    with pytest.raises(InputError, match=rf"riskwarden\.yaml: .*{cause}"):
        load(text)


PLACES = (
    "http:\n  token: %s",
    "http: {token: %s}",
    "kafka: {sasl: {username: a, password:%s}}",
    "kafka: {sasl: {username: a, password: b, mechanism: '${HIDDEN}'}}\nhttp: {token: %s}",
    "sources: {jira: {url: %s}}",
    "plans: [{name: a, when: {signal: spi, below: 1}, webhook: {url: 'http://a', headers: {A: %s}}}]",
    "actions:\n  alertmanagers: [%s]",
)
SLIPS = (
    *("@", "!@", "!a!@", "!!@", "*@", "&@", "!!int @", "!!bool @", "!!timestamp @", "!!binary é@", "!!map @"),
    *("a,@", "a, @ ", "a:@: x", "'@", "[@", "{@", "{@, @}", "%@", "|@", "@}", "? @", "a${@-}", '"\\@"'),
    *("!it's@", "http://a:@#", "a, @: x"),
)


@pytest.mark.parametrize("place", PLACES, ids=range(len(PLACES)))
def test_no_error_quotes_a_secret(load, place, monkeypatch):
    monkeypatch.setenv("HIDDEN", "hunter2")
    errors = []
    for slip in SLIPS:
        try:
            load(place % slip.replace("@", "hunter2"))
        except InputError as error:
            errors.append(str(error))
    assert len(errors) > len(SLIPS) / 2
    assert [each for each in errors if "hunter2" in each] == []


def test_an_error_that_hides_the_text_gives_its_line_and_a_remedy(load):
    with pytest.raises(InputError, match=r"line 2: .*quotes"):
        load("http:\n  token: !hunter2")
    assert load("http: {token: &none , advertise: *none}").http.advertise is None


@pytest.mark.parametrize(
    "secret", ["swordfish", "correct-horse-battery", "openSesame", "my_password", "mysecret"]
)
@pytest.mark.parametrize("place", ["http: {token: a,%s: b}", "http:\n  token:\n  %s:", "{%s: a, %s: b}"])
def test_a_secret_of_plain_words_is_not_quoted_as_a_key(load, place, secret):
    with pytest.raises(InputError, match=r"line \d") as error:
        load(place.replace("%s", secret))
    assert secret not in str(error.value)


@pytest.mark.parametrize("key", ["tokn", "colour", "max_threads"])
def test_an_unknown_setting_is_quoted_with_its_line(load, key):
    with pytest.raises(InputError, match=f"`{key}` on line 2"):
        load(f"http:\n  {key}: a")
