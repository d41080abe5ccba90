# For Godot 3 and 4. packs.cfg lists each pack to write with its files, each as a path in the pack and one on disk.
extends SceneTree


func _init():
	var job = ConfigFile.new()
	if job.load("res://packs.cfg") != OK:
		quit(1)
		return
	for pack in job.get_value("job", "packs"):
		if not write_pack(pack["output"], pack["files"]):
			printerr("cannot write ", pack["output"])
			quit(1)
			return
	quit()


func write_pack(output, files):
	var packer = PCKPacker.new()
	if packer.pck_start(output, 16) != OK:
		return false
	for file in files:
		if packer.add_file("res://" + file[0], file[1]) != OK:
			return false
	return packer.flush(false) == OK
