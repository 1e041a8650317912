package shell

import (
	"slices"
	"strings"
)

func diskRules() []rule {
	return []rule{
		{names: "dd gdd dcfldd", style: raw, check: dd},
		{names: "mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs newfs_apfs newfs_hfs newfs_msdos", check: format},
		{names: "wipefs", valued: "-o -t", with: "-a -o --all --offset", without: "-n --no-act", check: erases},
		{names: "blkdiscard", check: erases},
		{names: "badblocks", with: "-w", check: erases},
		{names: "sgdisk", with: "-Z -z -o --zap-all --zap --clear", check: erases},
		{names: "cryptsetup", operand: "luksFormat luksErase erase", check: erases},
		{names: "nvme", operand: "format sanitize", check: erases},
		{names: "hdparm", with: "--security-erase --security-erase-enhanced", check: erases},
		{names: "diskutil", operand: "eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk reformat", class: formatDevice},
		{names: "fdisk sfdisk gdisk sgdisk cfdisk", without: "-l -d -p -s -J --list --dump --print --json", class: alterDisk},
		{names: "parted", operand: "mklabel mktable mkpart rm resizepart", class: alterDisk},
		{names: "lvremove vgremove pvremove lvreduce pvcreate", class: alterDisk},
		{names: "zfs zpool", operand: "destroy", class: alterDisk},
	}
}

func dd(c *call) {
	for _, arg := range c.args {
		switch key, value, _ := strings.Cut(arg.text, "="); {
		case key == "if":
			c.flag(diskCopy, "")
			c.out, _ = c.w.load(arg.with(value))
		case key == "of" && c.w.isDevice(arg.with(value)):
			c.flag(ddDevice, value)
		case key == "of" && !arg.known(), strings.Contains(key, hole):
			c.flag(diskCopy, "")
		case key == "of":
			c.write(byCopy, arg.with(value))
			c.w.store(arg.with(value), c.out, false)
		}
	}
}

// isDevice reports whether the target of a disk tool is a disk. For such a tool, any unknown name in /dev is one.
func (w *walker) isDevice(file word) bool {
	return w.placeOf(file) == device || strings.HasPrefix(file.text, "/dev/"+hole)
}

func format(c *call) {
	switch {
	case slices.ContainsFunc(c.operands, c.w.isDevice):
		c.flag(formatDevice, "")
	case len(c.operands) > 0:
		c.flag(formatImage, "")
	}
}

func erases(c *call) {
	if slices.ContainsFunc(c.operands, c.w.isDevice) {
		c.flag(writeDevice, "")
	} else {
		c.flag(alterDisk, "")
	}
}
