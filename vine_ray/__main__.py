from vine_ray.cli.main import main

main()
