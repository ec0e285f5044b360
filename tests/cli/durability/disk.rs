//! Small disks of a test's own, in a mount namespace that cannot outlive the test.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::ioctl::{Setter, ioctl, opcode};
use tempfile::TempDir;

use crate::harness::eventually;

/// `FS_IOC_SHUTDOWN`, and its flag to flush neither the journal nor any data.
const SHUT_DOWN: rustix::ioctl::Opcode = opcode::read::<u32>(b'X', 125);
const WITHOUT_FLUSH: u32 = 2;

pub struct Disk {
    /// A shell in the namespace. Its directory is a way in from outside.
    holder: Child,
    folder: TempDir,
}

impl Disk {
    fn hold(namespaces: &str) -> Self {
        let folder = TempDir::with_prefix("checkrein-disk-").unwrap();
        fs::create_dir(folder.path().join("disk")).unwrap();
        let mut holder = Command::new("unshare");
        holder.args([namespaces, "sh"]).current_dir(&folder);
        let holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Self { holder: holder.expect("this test needs `unshare`"), folder }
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

    /// ext4 on a loop device, which needs root. The error says why there can be none.
    pub fn on_loop_device() -> Result<Self, String> {
        if !rustix::process::geteuid().is_root() {
            return Err("it needs root".into());
        }
        let mut disk = Self::hold("-m");
        disk.run(
            "truncate -s 512M image && mkfs.ext4 -q -b 4096 image && mount -o loop image disk",
        )?;
        Ok(disk)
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

    /// The means to cut the power. It is made beforehand, so that the cut itself is one system call.
    pub fn switch(&self) -> Switch {
        let root = File::open(self.path("")).unwrap();
        let device = root.metadata().unwrap().dev();
        let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
        // Were the mount to have failed, this would be the machine's own file system.
        let image = fs::read_to_string(format!("/sys/dev/block/{major}:{minor}/loop/backing_file"));
        let own = format!("/{}/image\n", self.folder.path().file_name().unwrap().display());
        assert!(image.unwrap().ends_with(&own), "the disk is not on the test's own image");
        Switch(root)
    }

    /// Mounts what a power cut has left.
    pub fn power_on(&mut self) {
        eventually("the disk to be unmounted", || self.run("umount disk").is_ok());
        self.run("mount -o loop image disk").unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.holder.wait();
    }
}

pub struct Switch(File);

impl Switch {
    /// Shuts the file system down at once, so that whatever it has not been made to write is lost.
    #[allow(unsafe_code)]
    pub fn cut_power(self) {
        // SAFETY: this request reads one `u32` and writes nothing.
        unsafe { ioctl(&self.0, Setter::<SHUT_DOWN, u32>::new(WITHOUT_FLUSH)) }.unwrap();
    }
}
