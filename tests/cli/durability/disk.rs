//! Small disks of a test's own, in a mount namespace that cannot outlive the test.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::harness::eventually;

pub struct Disk {
    /// A shell in the namespace. Its directory is a way in from outside.
    holder: Child,
    _folder: TempDir,
}

impl Disk {
    fn hold(namespaces: &str) -> Self {
        let folder = TempDir::with_prefix("checkrein-disk-").unwrap();
        fs::create_dir(folder.path().join("disk")).unwrap();
        let mut holder = Command::new("unshare");
        holder.args([namespaces, "sh"]).current_dir(&folder);
        let holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Self { holder: holder.expect("this test needs `unshare`"), _folder: folder }
    }

    /// Runs one line of shell in the namespace. The error is what it printed.
    fn run(&mut self, script: &str) -> Result<(), String> {
        let line = format!("(PATH=$PATH:/usr/sbin:/sbin; {script}) 2>&1; echo \"exit $?\"\n");
        let input = self.holder.stdin.as_mut().unwrap();
        input.write_all(line.as_bytes()).map_err(|error| error.to_string())?;
        let mut said = String::new();
        for line in BufReader::new(self.holder.stdout.as_mut().unwrap()).lines() {
            match line.unwrap() {
                line if line == "exit 0" => return Ok(()),
                line if line.starts_with("exit ") => return Err(said),
                line => said += &line,
            }
        }
        Err("`unshare` may not make a mount namespace".into())
    }

    /// A tmpfs, which needs no privilege.
    pub fn in_memory() -> Self {
        let mut disk = Self::hold("-Urm");
        let mounted = disk.run("mount -t tmpfs -o size=24m tmpfs disk");
        mounted.expect("this test needs `unshare -Urm` to be allowed to mount a tmpfs");
        disk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/cwd/disk/{name}", self.holder.id()).into()
    }

    pub fn fill_leaving(&self, bytes: u64) {
        let mut filler = File::create(self.path("filler")).unwrap();
        let full = std::iter::repeat_with(|| filler.write_all(&[1; 4_096])).find_map(Result::err);
        assert_eq!(full.unwrap().kind(), ErrorKind::StorageFull);
        filler.set_len(filler.metadata().unwrap().len() - bytes).unwrap();
    }

    pub fn make_room(&self) {
        fs::remove_file(self.path("filler")).unwrap();
    }

    /// Mounts it again as `ro` or `rw`, once no file on it is open to be written.
    pub fn remount(&mut self, mode: &str) {
        let script = format!("mount -o remount,bind,{mode} disk");
        eventually("the disk to be remounted", || self.run(&script).is_ok());
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.holder.wait();
    }
}
