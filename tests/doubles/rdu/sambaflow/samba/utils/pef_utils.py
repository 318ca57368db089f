def get_pefmeta(args, model):
    return {"command": args.command}
