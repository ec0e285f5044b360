//! The same URLs, variables and files are given to `psql` and to the store.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use checkrein_events::Result;
use checkrein_events::store::{Database, Node, PostgresStore};

use super::cluster::configure;
use super::server::PASSWORD;
use super::{Postgres, main_partition};

/// Who a session is, and how it came.
const SESSION: &str = "
    SELECT usename, datname, client_addr, replace(application_name, 'psql', 'checkrein'), client_dn
    FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE backend_type = 'client backend'";

/// A server on a port of its own. Its folder is also the user's, and `$DIR`, `$PORT` and `$SECRET` are filled in.
struct Setting {
    postgres: Postgres,
    port: u16,
}

impl Setting {
    fn new() -> Self {
        let mut postgres = Postgres::start();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        postgres.restart(&[&format!("port={port}"), "listen_addresses=127.0.0.1"]);
        Self { postgres, port }
    }

    fn fill(&self, text: &str) -> String {
        let text = text.replace("$DIR", self.postgres.folder.path().to_str().unwrap());
        text.replace("$PORT", &self.port.to_string()).replace("$SECRET", PASSWORD)
    }

    fn write(&self, name: &str, text: &str, mode: u32) {
        let path = self.postgres.folder.path().join(name);
        fs::write(&path, self.fill(text)).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        let ran = shell.args(["-ec", script]).current_dir(&self.postgres.folder).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }

    /// The session that `psql` gets, and the one that the store gets.
    fn sessions(&self, url: &str, variables: &str) -> (Option<String>, Result<String>) {
        let (url, variables) = (self.fill(url), self.fill(&format!("{variables} HOME=$DIR")));
        let variables: Vec<_> = variables.split(' ').filter_map(|it| it.split_once('=')).collect();
        let mut psql = Command::new("psql");
        psql.env_clear().env("PATH", std::env::var("PATH").unwrap()).envs(variables.clone());
        let own = format!("{SESSION} AND pid = pg_backend_pid()");
        let ran = psql.args(["-XAtw", &url, "-c", &own]).output().unwrap();
        let theirs =
            ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().into());

        let given = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.into());
        // The daemon is given only the URL that its starter resolved, and the user's folder.
        let in_daemon = |database: Database| {
            Database::resolve(database.secret_url(), |name| given(name).filter(|_| name == "HOME"))
        };
        let database = Database::resolve(&url, given).and_then(in_daemon);
        let store =
            database.and_then(|it| PostgresStore::open(&it, main_partition(), Node::new("north")));
        let newest =
            format!("{SESSION} AND pid <> pg_backend_pid() ORDER BY backend_start DESC LIMIT 1");
        (theirs, store.map(|_open| self.postgres.sql(&newest)))
    }

    #[track_caller]
    fn both_take(&self, url: &str, variables: &str) {
        let (theirs, ours) = self.sessions(url, variables);
        assert_eq!(ours, Ok(theirs.expect("psql refused it")), "{url} {variables}");
    }

    #[track_caller]
    fn refuses(&self, psql_too: bool, url: &str, variables: &str, naming: &str) {
        let (theirs, ours) = self.sessions(url, variables);
        assert_eq!(theirs.is_none(), psql_too, "{url} {variables}");
        let error = ours.expect_err("it was opened");
        assert!(
            error.message.contains(naming) && !format!("{error:?}").contains(PASSWORD),
            "{error:?}"
        );
    }

    #[track_caller]
    fn both_refuse(&self, url: &str, variables: &str, naming: &str) {
        self.refuses(true, url, variables, naming);
    }
}

#[test]
fn urls_variables_services_and_password_files_lead_where_they_lead_psql() {
    let it = Setting::new();
    it.postgres.sql(r#"CREATE ROLE "me@work" SUPERUSER LOGIN PASSWORD 'a:b\c'"#);
    let all =
        "PGHOST=127.0.0.1 PGPORT=$PORT PGUSER=checkrein PGDATABASE=postgres PGPASSWORD=$SECRET";
    it.both_take("postgresql://", &format!("{all} PGAPPNAME=named PGCLIENTENCODING=LATIN1"));
    it.both_take("postgres://checkrein:$SECRET@localhost/template1", "PGPORT=$PORT PGUSER=other");
    it.both_take(r"postgres://127.0.0.1:$PORT/postgres?user=me@work&password=a:b\c", "PGPORT=1");
    it.both_take(
        r"host = '$DIR' user=me@work password='a:b\\c'",
        &format!("{all} PGSSLMODE=require"),
    );
    it.both_take(
        "hostaddr=127.0.0.1 keepalives_count=3 gssencmode=disable",
        &all.replace("PGHOST=", "X="),
    );
    it.both_take("host=$DIR/absent,localhost target_session_attrs=primary", all);
    it.both_refuse("postgresql://", &format!("{all} PGSSLMODE=require"), "does not support TLS");
    it.both_refuse(
        "postgresql://",
        &format!("{all} PGTARGETSESSIONATTRS=standby"),
        "not a replica",
    );
    it.both_refuse("postgresql://", &format!("{all} PGCHANNELBINDING=require"), "TLS");

    let services = "# one\n[other]\nport=1\n[log]\n  host=localhost\nport=$PORT\nport=1\nuser=me@work\ndbname=absent\n[bad]\nhots=x\n";
    it.write(".pg_service.conf", services, 0o644);
    let passwords = "#*:*:*:*:no\nlocalhost:1:*:*:no\n\\*:*:*:*:no\nlocalhost:$PORT:postgres:me@work:a\\:b\\\\c\r\n*:*:*:checkrein:$SECRET:more\n";
    it.write(".pgpass", passwords, 0o600);
    it.both_take("service=log dbname=postgres", "PGUSER=other");
    it.both_take("postgres://checkrein@/template1", "PGSERVICE=log");
    it.both_refuse(
        "service=bad",
        "",
        ".pg_service.conf:11 cannot be used: it has an unknown option `hots`",
    );
    it.both_refuse("service=log dbname=postgres", "PGPASSWORD=wrong", "authentication failed");
    it.write("shared", passwords, 0o640);
    it.both_refuse("service=log dbname=postgres", "PGPASSFILE=$DIR/shared", "chmod 600");
}

/// The certificates are made as PostgreSQL's manual says, but with keys that are quick to make.
const CERTIFICATES: &str = r"
    new='openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'
    $new -x509 -subj /CN=localhost -keyout self.key -out self.crt
    for name in root stranger; do $new -x509 -subj /CN=root -keyout $name.key -out $name.crt; done
    issue() {
        $new -subj /CN=$2 -keyout $1.key -out $1.csr
        openssl x509 -req -in $1.csr -CA root.crt -CAkey root.key -CAcreateserial -out $1.crt $3
    }
    echo subjectAltName=DNS:elsewhere >named.ext
    echo basicConstraints=CA:false >common.ext
    issue old localhost
    issue expired localhost '-days -1'
    issue named localhost '-extfile named.ext'
    issue common localhost '-extfile common.ext'
    issue client checkrein
    printf '[ca]\ndefault_ca=it\n[it]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\n' >ca.conf
    : >index; echo 01 >number
    ca='openssl ca -config ca.conf -cert root.crt -keyfile root.key'
    $ca -gencrl -crldays 1 -out none.crl; $ca -revoke common.crt; $ca -gencrl -crldays 1 -out common.crl
    chown --reference=. *.key";

#[test]
fn certificates_that_psql_takes_are_taken_and_none_that_it_refuses() {
    let it = Setting::new();
    it.shell(CERTIFICATES);
    let serve = |name: &str| {
        it.postgres.sql(&format!("ALTER SYSTEM SET ssl_key_file = '../{name}.key'"));
        configure(&it.postgres, "ssl_cert_file", &format!("../{name}.crt"));
    };
    let base = "PGPORT=$PORT PGUSER=checkrein PGDATABASE=postgres PGPASSWORD=$SECRET";
    let trusting =
        |root: &str| format!("{base} PGSSLMODE=verify-full PGSSLROOTCERT=$DIR/{root}.crt");
    let (by_root, local) = (trusting("root"), "host=localhost");

    serve("self");
    configure(&it.postgres, "ssl", "on");
    it.both_take("host=localhost channel_binding=require", &trusting("self"));
    it.both_take("host=127.0.0.1 sslmode=verify-ca", &trusting("self"));
    it.both_refuse("host=127.0.0.1", &trusting("self"), "NotValidForName");
    it.both_refuse(local, &by_root, "certificate");
    // Here alone the store is stricter: it never talks TLS to a server that it cannot identify.
    it.refuses(false, "host=localhost sslmode=require", base, "certificate");

    serve("old");
    it.both_take(local, &by_root);
    it.both_take("host=localhost ssl_max_protocol_version=TLSv1.2", &by_root);
    it.both_refuse(local, &trusting("stranger"), "certificate");
    serve("expired");
    it.both_refuse(local, &by_root, "xpired");
    serve("named");
    it.both_take("host=elsewhere hostaddr=127.0.0.1", &by_root);
    it.both_refuse(local, &by_root, "not valid for name");
    it.refuses(false, "host=localhost sslmode=verify-ca", &by_root, "not valid for name");
    serve("common");
    it.both_take("host=localhost sslcrl=$DIR/none.crl", &by_root);
    it.both_refuse("host=localhost sslcrl=$DIR/common.crl", &by_root, "Revoked");

    it.write("data/pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 cert\n", 0o644);
    configure(&it.postgres, "ssl_ca_file", "../root.crt");
    it.both_refuse(local, &by_root, "client certificate");
    it.both_take("host=localhost sslcert=$DIR/client.crt sslkey=$DIR/client.key", base);
    it.shell("mkdir .postgresql; cp root.crt .postgresql; for it in crt key; do cp client.$it .postgresql/postgresql.$it; done");
    it.both_take("host=localhost sslmode=verify-full", base);
    it.shell("chmod 644 .postgresql/postgresql.key");
    it.both_refuse("host=localhost sslmode=verify-full", base, "chmod 600");
}
