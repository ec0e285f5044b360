use super::*;

fn among(variables: &str) -> impl Fn(&str) -> Option<OsString> {
    move |name| {
        variables.split(' ').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
    }
}

fn resolved(url: &str, variables: &str) -> Result<Database> {
    Database::resolve(url, among(variables))
}

#[test]
fn tls_is_on_unless_the_server_is_here_or_it_is_turned_off() {
    use Encryption::{Off, Verified};
    let services = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&services, "[dev]\nsslmode=disable\n").unwrap();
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
        ("postgres://a@db.example/log", "PGSSLMODE=disable", Verified),
        ("postgres:///log", "PGHOST=db.example PGSSLMODE=disable", Verified),
        ("postgres://a@localhost/log", "PGSSLMODE=disable", Off),
        ("postgres://a@db.example/log", "PGSERVICE=dev", Verified),
        ("postgres://a@localhost/log?sslrootcert=/ca.pem", "PGSERVICE=dev", Verified),
        ("postgres://a@db.example/log?service=dev", "", Off),
    ] {
        let variables = format!("{variables} PGSERVICEFILE={}", services.path().display());
        let database = resolved(url, &variables).unwrap();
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
        ("postgres://a@:6/log?host=db", "db:6/log"),
        ("postgres://:6/log?host=db&port=7", "db:7/log"),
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

#[test]
fn no_variable_moves_a_node_whose_url_alone_leads_to_its_database() {
    let variables = "PGHOST=x PGHOSTADDR=192.0.2.1 PGPORT=6 PGDATABASE=myapp PGUSER=u PGPASSWORD=p";
    for url in ["postgres://a@db", "postgres://db", "postgres://db/log", "postgres:///log"] {
        let alone = Database::parse(url).unwrap();
        let known = alone.to_string();
        let node = Database::resolve_for_node(url, among(variables), Some(&known)).unwrap();
        assert_eq!((node.to_string(), &node.targets), (known, &alone.targets));
        assert!(node.settings.is("password", "p"));
    }
    let other = resolved("postgres://a@db", variables).unwrap();
    assert_eq!((&*other.to_string(), other.targets[0].address), ("postgres://db:6/myapp", None));
}

#[test]
fn a_fault_in_the_surroundings_waits_for_a_connection_and_is_passed_over_if_the_host_is_known() {
    for (url, variables, is_passed_over) in [
        ("postgres://db", "PGSERVICE=absent", true),
        ("postgres://db", "PGPORT=high", true),
        ("postgres://", "PGHOST=db PGREQUIREAUTH=md5", true),
        ("postgres://", "PGSERVICE=absent", false),
        ("host=db service=absent", "", false),
    ] {
        let variables = format!("{variables} PGSYSCONFDIR=/dev/null");
        let database = Database::resolve_for_node(url, among(&variables), None).unwrap();
        let login = |it: &Database| it.login(&it.targets[0], None, Encryption::Off).err();
        assert_eq!(login(&database), Some(resolved(url, &variables).unwrap_err()));
        assert_eq!(login(&database.despite_surroundings()).is_none(), is_passed_over, "{url}");
    }
}

#[test]
fn a_url_rules_a_database_out_only_by_what_it_names() {
    let rules_out = |url| Database::rules_out(url, |_| None, "postgres://one:6,two:7/log");
    for url in ["postgres://", "postgres://a@one,two", "postgres://one:6,two:7/log"] {
        assert!(!rules_out(url), "{url}");
    }
    for url in ["postgres://ne", "postgres://one:67", "postgres:///blog"] {
        assert!(rules_out(url), "{url}");
    }
}

#[test]
fn a_common_name_counts_only_under_the_users_own_roots() {
    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, UnixTime};

    let script = "new='openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'
        for it in signer other; do $new -x509 -subj /CN=$it -keyout $it.key -out $it; done
        $new -subj /CN=db.example -keyout key -out request
        echo basicConstraints=CA:false >extensions
        openssl x509 -req -in request -CA signer -CAkey signer.key -CAcreateserial -extfile extensions -out server";
    let folder = tempfile::tempdir().unwrap();
    let made = std::process::Command::new("sh").args(["-ec", script]).current_dir(&folder).output();
    assert!(made.as_ref().unwrap().status.success(), "{made:?}");
    let [signer, other, server] = ["signer", "other", "server"]
        .map(|name| CertificateDer::from_pem_file(folder.path().join(name)).unwrap());
    let is_taken = |own: &CertificateDer<'static>| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates([signer.clone(), other.clone()]);
        let (own, revoked) = (vec![own.clone()], Vec::new());
        let trust = trust::Trust { roots, own, revoked, lists_are_named: false, needs_name: true };
        #[allow(deprecated, reason = "it is the provider that the store uses")]
        let provider = rustls::crypto::ring::default_provider().into();
        let (verifier, host) = (trust::Verifier::new(trust, &provider), "db.example".try_into());
        verifier
            .unwrap()
            .verify_server_cert(&server, &[], &host.unwrap(), &[], UnixTime::now())
            .is_ok()
    };
    assert!(is_taken(&signer) && !is_taken(&other));
}
