//! The confined preset, and the rules for hosts. Nothing here connects to anything.

use super::*;
use crate::{Connection, is_public};

#[track_caller]
fn assert_hosts(policy: &Policy, expected: Verdict, hosts: &str) {
    for (host, port) in hosts.split_whitespace().map(|it| it.rsplit_once(':').unwrap()) {
        let judged = policy
            .of(&Connection::new(host, port.parse().unwrap()).unwrap().as_call("/home/ada/app"));
        assert_eq!(judged.verdict, expected, "{host}:{port}: {}", judged.reason);
    }
}

#[test]
fn only_the_internets_addresses_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.2 168.63.129.16 169.254.169.254 172.31.0.1 192.0.0.192 192.168.1.1 198.18.0.1 \
        224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:a9fe:a9fe:: 2001::1 fd00:ec2::254 fe80::1 ff02::1";
    for (addresses, expected) in
        [(private, false), ("172.32.0.1 203.0.113.1 2001:db8::1 64:ff9b::cb00:7101", true)]
    {
        addresses
            .split_whitespace()
            .for_each(|it| assert_eq!(is_public(it.parse().unwrap()), expected, "{it}"));
    }
    for host in ["2130706433", "0x7f.1", "127.1", "a b", "a/b", "a@b", "", "fe80::1%eth0"] {
        assert_eq!(Connection::new(host, 80), None, "{host}");
    }
}

#[test]
fn registries_are_tunnelled_other_hosts_ask_and_private_addresses_are_refused() {
    let policy = extended(Preset::Confined, &[json!({"decision": "allow", "kind": "web"})]);
    assert_hosts(&policy, Allow, "pypi.org:443 PyPI.org.:80");
    assert_hosts(
        &policy,
        Ask,
        "example.com:443 pypi.org:22 pypi.org.example.com:443 203.0.113.1:443",
    );
    assert_hosts(
        &policy,
        Deny,
        "localhost:80 a.localhost:80 [::1]:80 [::ffff:10.0.0.1]:443 169.254.169.254:80",
    );
    let provider = Connection { provider: true, ..Connection::new("localhost", 8080).unwrap() };
    assert_eq!(policy.of(&provider.as_call("/a")).verdict, Allow);
}

#[test]
fn only_a_rule_that_names_a_private_address_opens_it() {
    let rules = [
        json!({"decision": "allow", "host": ["*", "*.localhost", "localhost:5432", "10.1.0.0/16", "[fd00::1]:8080"]}),
        json!({"decision": "deny", "host": ["*.example.com", "10.1.0.9"]}),
    ];
    let policy = extended(Preset::Confined, &rules);
    assert_hosts(&policy, Allow, "example.com:443 127.0.0.1:5432 10.1.2.3:443 [fd00::1]:8080");
    assert_hosts(
        &policy,
        Deny,
        "a.example.com:22 a.localhost:80 127.0.0.1:5433 10.2.0.1:443 10.1.2.3:22 10.1.0.9:443 169.254.169.254:80",
    );
    assert_eq!(policy.local_ports(), [5432]);
}

#[test]
fn the_rule_that_is_offered_for_a_host_allows_it() {
    for host in ["example.com:443", "example.com:22", "10.0.0.1:443", "[::1]:80"] {
        let (name, port) = host.rsplit_once(':').unwrap();
        let call = Connection::new(name, port.parse().unwrap()).unwrap().as_call("/home/ada/app");
        assert_hosts(
            &extended(Preset::Confined, &extended(Preset::Confined, &[]).of(&call).similar),
            Allow,
            host,
        );
    }
}

#[test]
fn what_the_cell_contains_does_not_ask() {
    let policy = extended(Preset::Confined, &[]);
    assert_all(&policy, Pass, "rm -rf ~ \n cat .env \n $PROGRAM \n git clean -fdx \n sudo ls");
    assert_all(&policy, Ask, "git push \n git rebase main");
}

#[test]
fn a_cell_that_would_not_mean_what_it_seems_to_is_refused() {
    for (field, value) in [
        ("read", json!("~")),
        ("read", json!("/")),
        ("write", json!("notes")),
        ("private", json!("~/a/../b")),
        ("hide", json!("**/.env")),
        ("publish", json!([0])),
        ("publish", json!("3000")),
        ("memory_mib", json!(1)),
        ("other_hosts", json!("allow")),
        ("raed", json!("/a")),
    ] {
        let error = Policy::read(&json!({"default": "pass", "cell": {field: value}})).unwrap_err();
        assert!(
            error.field.as_ref().is_some_and(|it| it.starts_with("cell")),
            "{field}: {error:?}"
        );
    }
    for rule in [
        json!({"host": "https://example.com"}),
        json!({"host": "a*.com"}),
        json!({"host": "a.com", "tool": "Bash"}),
    ] {
        let mut rule = rule;
        rule["decision"] = "deny".into();
        assert!(Policy::read(&json!({"default": "pass", "rules": [rule]})).is_err(), "{rule}");
    }
}
