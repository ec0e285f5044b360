use super::*;

fn resolved(url: &str, variables: &str) -> Result<Database> {
    let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
    let pairs: Vec<_> = pairs.by_ref().collect();
    Database::resolve(url, |name| Some(pairs.iter().find(|pair| pair.0 == name)?.1.into()))
}

#[test]
fn tls_is_on_unless_the_server_is_here_or_it_is_turned_off() {
    use Encryption::{Off, Verified};
    for (url, variables, encryption) in [
        ("postgres://a@127.0.0.1/log", "", Off),
        ("POSTGRESQL:///log?host=/run/postgresql", "PGSSLMODE=require", Off),
        ("postgres://a@localhost/log?sslmode=verify-full", "", Verified),
        ("postgres://a@localhost/log", "PGSSLMODE=require", Verified),
        ("postgres://a@localhost/log", "PGREQUIRESSL=1", Verified),
        ("postgres://a@localhost/log?ssl=true", "PGSSLMODE=disable", Verified),
        ("postgres://a@localhost/log?sslrootcert=/ca.pem", "PGSSLMODE=disable", Verified),
        ("postgres://a@localhost/log", "PGSSLROOTCERT=/ca.pem", Off),
        ("postgres://a@localhost/log?hostaddr=192.0.2.1", "", Verified),
        ("postgres://a@localhost,db.example/log?sslmode=prefer", "", Verified),
        ("postgres://a@db.example/log?sslmode=disable", "", Off),
        ("postgres://a@db.example/log", "PGSSLMODE=disable", Off),
    ] {
        let database = resolved(url, variables).unwrap();
        assert_eq!(database.encryption(&database.targets[0]).0, encryption, "{url} {variables}");
        assert_eq!(resolved(database.secret_url(), ""), Ok(database), "the daemon would differ");
    }
}

#[test]
fn hosts_and_ports_are_paired() {
    for (url, shown) in [
        ("postgres://", "/var/run/postgresql:5432/"),
        ("postgres://a@db", "db:5432/a"),
        ("postgres://:6/log", "/var/run/postgresql:6/log"),
        ("postgres://[::1]:6,db/log", "::1:6,db:5432/log"),
        ("postgres://db:6/log?port=7", "db:7/log"),
        ("postgres://%2Frun:6/l%6Fg", "/run:6/log"),
        ("postgres:///log?host=one,two&port=6", "one:6,two:6/log"),
        ("postgres:///log?host=one&port=6&host=two&port=7", "one:6,two:7/log"),
        ("postgres://one/log?host=two&port=7", "one:5432,two:7/log"),
        ("host = one,two port=6,7 dbname='my \\'log'", "one:6,two:7/my 'log"),
    ] {
        assert_eq!(Database::parse(url).unwrap().to_string(), format!("postgres://{shown}"));
    }
}

#[test]
fn a_setting_that_cannot_be_honoured_is_refused_by_name() {
    for (url, variables, named) in [
        ("postgres://db?gssencmode=require", "", "`gssencmode` can only be disable or prefer"),
        ("postgres://db?sslpassword=x", "", "`sslpassword` is not supported"),
        ("postgres://db?sslmod=require", "", "unknown option `sslmod`"),
        ("postgres://db?connect_timeout=5s", "", "`connect_timeout` must be a whole number"),
        ("postgres://db?host=%40abstract", "", "abstract socket"),
        ("postgres://one,two,three?port=1,2", "", "one for each host"),
        ("postgres://db", "PGPORT=high", "PGPORT"),
        ("postgres://db", "PGSSLMODE=on", "PGSSLMODE cannot be used"),
        ("postgres://db", "PGREQUIREPEER=postgres", "PGREQUIREPEER cannot be used"),
        ("postgres://db", "PGREQUIREAUTH=md5", "PGREQUIREAUTH cannot be used"),
        ("service=absent", "PGSYSCONFDIR=/dev/null", "no service file defines `absent`"),
    ] {
        let error = resolved(url, variables).unwrap_err();
        assert!(error.code == "bad_store" && error.message.contains(named), "{error:?}");
    }
}

#[test]
fn no_url_shows_its_password_whether_it_is_taken_or_refused() {
    for url in [
        "postgres://a:hunter2@db/log",
        "postgres://a:x?hunter2/y@db/log",
        "postgres://a:x?hunter2=y@db/log",
        "postgres://a:x@hunter2@db/log",
        "postgres://a:x@y?hunter2=z@db/log",
        "postgres://a:hunter2/log",
        "postgres://db/log?password=hunter2",
        "postgres://db/log?password=x@hunter2",
        "postgres://db/log?user=me@srv&password=hunter2",
        "postgres://db:5432/log?user=me@srv&password=hunter2",
        "mysql://a:hunter2@db/log",
        "host=db password=hunter2",
        "password=x hunter2 host=db",
    ] {
        let shown = format!("{:?}", Database::parse(url));
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_separate_password_yields_to_the_urls_own() {
    let password = |url| {
        let database = Database::parse(url).unwrap().or_password("p@ss&%").unwrap();
        Database::parse(database.secret_url()).unwrap().settings.text("password").unwrap()
    };
    assert_eq!(password("postgres://a@db/log"), "p@ss&%");
    assert_eq!(password("postgres://a:own@db/log"), "own");
}
